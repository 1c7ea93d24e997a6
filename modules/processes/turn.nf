// Cut a batch of a matrix's blocks into a piece for each group of samples.
process TURN {
    tag "${batch.number}/${batch.of}"
    label 'epiloom_batch'
    container "${step.image}"

    input:
    tuple val(step), path('cohort.json'), val(batch), path('blocks/*')

    output:
    tuple val(batch), path('out/pieces/*')

    script:
    """
    epiloom-ingest --pipeline ${step.version} --threads ${task.cpus} turn
    """
}
