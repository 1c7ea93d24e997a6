// Count the samples of a batch that have a value at each CpG.
process TALLY {
    tag "${batch.number}/${batch.of}"
    label 'epiloom_batch'
    container "${step.image}"

    input:
    tuple val(step), path('plan.json'), path('cohort.json'), path('merged.zip'),
        val(batch), path('sites/?'), path('values/?')

    output:
    tuple val(batch), path('out/tallies/*', arity: '1..*')

    script:
    """
    epiloom-ingest --pipeline ${step.version} --threads ${task.cpus} tally
    """
}
