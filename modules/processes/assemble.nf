// Join all samples' pieces of one part of the genome into blocks.
process ASSEMBLE {
    label 'epiloom_batch'
    container "${step.image}"

    input:
    tuple val(step), path('plan.json'), path('cohort.json'), path('part.zip'), path('pieces/*')

    output:
    path 'out/blocks/*'

    script:
    """
    epiloom-ingest --pipeline ${step.version} --threads ${task.cpus} assemble
    """
}
