// Check one engine's options, in the image that holds it. Never cached, as PLAN is not.
process PLAN_ENGINE {
    tag "${step.name}"
    cache false
    label 'epiloom_small'
    container "${step.image}"

    input:
    tuple val(step), path('options.json'), path('files/?')

    output:
    path 'job.json'

    script:
    """
    epiloom-plan --pipeline ${step.version} --threads ${task.cpus} engine ${step.name}
    """
}
