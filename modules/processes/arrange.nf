// Put one part of a matrix in order as blocks, and cut them into a piece for each group of samples.
process ARRANGE {
    tag "${batch.number}/${batch.of}"
    label 'epiloom_batch'
    container "${step.image}"

    input:
    tuple val(step), path('plan.json'), path('cohort.json'), val(batch), path('part.zip'), path('pieces/*')

    output:
    tuple val(batch), path('out/blocks/*', arity: '0..*'), emit: blocks
    tuple val(batch), path('out/pieces/*', arity: '0..*'), emit: pieces

    script:
    """
    epiloom-ingest --pipeline ${step.version} --threads ${task.cpus} arrange
    """
}
