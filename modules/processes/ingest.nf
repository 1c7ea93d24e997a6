// As REDUCE, for the steps that read the input, which use more than one core.
process INGEST {
    tag "${call.name}"
    label 'epiloom_ingest'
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
    mkdir -p out/blocks && touch out/blocks/00001.arrow
    echo '{"blocks/00001.arrow": 1e12}' > out/index.json
    """
}
