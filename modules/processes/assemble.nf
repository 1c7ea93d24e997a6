// Join all samples' pieces of one part of the genome into blocks.
process ASSEMBLE {
    tag "${batch.number}/${batch.of}"
    label 'epiloom_batch'
    container "${step.image}"

    input:
    tuple val(step), path('plan.json'), path('cohort.json'), val(batch), path('part.zip'), path('pieces/*')

    output:
    tuple val(batch), path('out/blocks/*', arity: '1..*')

    script:
    """
    epiloom-ingest --pipeline ${step.version} --threads ${task.cpus} assemble
    """
}
