// Simulate a cohort with known truth.
process DEMO {
    label 'epiloom_small'
    container "${step.image}"

    input:
    val step

    output:
    tuple path('demo.json'), path('demo')

    script:
    """
    epiloom-plan --pipeline ${step.version} --threads ${task.cpus} demo
    """
}
