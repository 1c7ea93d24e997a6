// Cut a batch of samples into a piece for each part of the genome.
process SPLIT {
    tag "${batch.number}/${batch.of}"
    label 'epiloom_batch'
    container "${step.image}"

    input:
    tuple val(step), val(batch), path('calls'), path('plan.json'), path('layout.zip')

    output:
    tuple val(batch), path('out/pieces/*', type: 'dir'), emit: pieces, optional: true
    path 'out/samples/*', emit: samples, optional: true

    script:
    """
    epiloom-ingest --pipeline ${step.version} --threads ${task.cpus} split
    """
}
