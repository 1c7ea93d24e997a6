// Check one engine's options, in the image that holds it. Never cached, as PLAN is not.
process PLAN_ENGINE {
    tag "${call.name}"
    cache false
    label 'epiloom_small'
    container "${call.image}"

    input:
    tuple val(call), path('options.json'), path('files/?')

    output:
    path 'job.json'

    script:
    """
    epiloom-plan --pipeline ${call.version} --threads ${task.cpus} engine ${call.name}
    """

    stub:
    """
    echo '{}' > job.json
    """
}
