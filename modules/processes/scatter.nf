// Cut a slab of a matrix's rows into a piece for each part of the genome.
process SCATTER {
    tag "${batch.number}/${batch.of}"
    label 'epiloom_batch'
    container "${step.image}"

    input:
    tuple val(step), path('cohort.json'), path('routes.zip'), val(batch), path('slab/*')

    output:
    tuple val(batch), path('out/pieces/*', arity: '1..*')

    script:
    """
    epiloom-ingest --pipeline ${step.version} --threads ${task.cpus} scatter
    """
}
