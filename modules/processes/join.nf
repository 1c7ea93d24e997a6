// Join all pieces of one group into samples.
process JOIN {
    label 'epiloom_batch'
    container "${step.image}"

    input:
    tuple val(step), path('cohort.json'), path('sites.zip'), path('pieces/*')

    output:
    path 'out/samples/*'

    script:
    """
    epiloom-ingest --pipeline ${step.version} --threads ${task.cpus} join
    """
}
