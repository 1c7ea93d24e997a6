// Run a step of the schedule on one batch of blocks, samples or files.
process MAP {
    tag "${call.name}"
    label 'epiloom_batch'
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
    mkdir out && echo '{}' > out/index.json
    """
}
