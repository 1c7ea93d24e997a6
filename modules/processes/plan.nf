// Check the run. Never cached: only by running can it see that an engine's code has changed.
process PLAN {
    cache false
    label 'epiloom_small'
    container "${step.image}"

    input:
    tuple val(step), path('options.json'), path('files/?'), path('jobs/?'), path('first.json'), path('first/?')

    output:
    tuple path('out/plan.json'), path('out/ingest.json'), path('out/job*.json', arity: '1..*')

    script:
    """
    epiloom-plan --pipeline ${step.version} --threads ${task.cpus} run
    """
}
