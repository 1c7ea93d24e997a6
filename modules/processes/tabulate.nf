// Write a region test's annotated tables, and its part of the report.
process TABULATE {
    tag "${step.name}"
    label 'epiloom_genome'
    container "${step.image}"

    input:
    tuple val(step), path('job.json'), path('files/?'), path('cohort.json'),
        path('gathered.zip'), path('parts/?'), path('annotation.zip')

    output:
    tuple val(step), path('result.zip'), path('results'), path('checksums.json')

    script:
    """
    epiloom-dmr --pipeline ${step.version} --threads ${task.cpus} tabulate
    """
}
