// Write the report and the run's record. The engines' files stay where they are.
process REPORT {
    label 'epiloom_genome'
    container "${step.image}"

    input:
    tuple val(step), path('launch.json'), path('plan.json'), path('finder/?'), path('cohort.json'), path('qc.zip'),
        path('finished/?'), path('checksums/?')

    output:
    tuple path('results'), path('index.json')

    script:
    """
    epiloom-report --pipeline ${step.version} --threads ${task.cpus} collect
    """
}
