// Write a batch's samples, its share of QC, and a piece for each part of the genome.
process SPLIT {
    tag "${batch.number}/${batch.of}"
    label 'epiloom_batch'
    container "${step.image}"

    input:
    tuple val(step), path('plan.json'), path('merged.zip'), path('layout.zip'),
        val(batch), path('sites/?'), path('values/?')

    output:
    tuple val(batch), path('out/pieces/*', arity: '0..*'), emit: pieces
    tuple val(batch), path('out/checks/*', arity: '1..*'), emit: checks
    tuple val(batch), path('out/samples/*', arity: '0..*'), emit: samples

    script:
    """
    epiloom-ingest --pipeline ${step.version} --threads ${task.cpus} split
    """
}
