// Write an engine's tables that span samples, and its part of the report.
process FINISH {
    tag "${step.name}"
    label 'epiloom_genome'
    container "${step.image}"

    input:
    tuple val(step), path('job.json'), path('files/?'), path('cohort.json'),
        path('trained'), path('parts/?')

    output:
    tuple val(step), path('result.zip'), path('results'), path('checksums.json')

    script:
    """
    epiloom-${step.executable} --pipeline ${step.version} --threads ${task.cpus} finish
    """
}
