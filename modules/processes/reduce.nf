// Run a step that sees the whole run; or all of an engine's steps, if its input is small.
process REDUCE {
    tag "${call.name}"
    label 'epiloom_genome'
    container "${call.image}"

    input:
    tuple val(call), path('task.json'), path('inputs/?')

    output:
    tuple val(call), path('out')

    script:
    """
    epiloom-${call.executable} --pipeline ${call.version} --threads ${task.cpus} steps
    """

    stub:
    """
    mkdir -p out/results && touch out/results/report.html && echo '{}' > out/results/run.json
    echo '{"summary": [], "tables": [], "records": []}' > out/summary.json
    echo '{"results/report.html": 0, "results/run.json": 0, "summary.json": 0}' > out/index.json
    """
}
