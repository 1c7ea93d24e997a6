// Join all pieces of one group into samples.
process JOIN {
    tag "${batch.number}/${batch.of}"
    label 'epiloom_batch'
    container "${step.image}"

    input:
    tuple val(step), path('cohort.json'), path('sites.zip'), val(batch), path('pieces/*')

    output:
    tuple val(batch), path('out/samples/*', arity: '1..*')

    script:
    """
    epiloom-ingest --pipeline ${step.version} --threads ${task.cpus} join
    """
}
