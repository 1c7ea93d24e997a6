// Collect every engine's files, the report and the run's record into one folder.
process REPORT {
    label 'epiloom_genome'
    container "${step.image}"

    input:
    tuple val(step), path('launch.json'), path('plan.json'), path('finder/?'), path('cohort.json'), path('qc.zip'),
        path('finished/?'), path('parts/?')

    output:
    tuple path('results'), path('index.json')

    script:
    """
    epiloom-report --pipeline ${step.version} --threads ${task.cpus} collect
    """
}
