// Choose the cohort's CpGs, and cut the genome.
process LAY_OUT {
    label 'epiloom_genome'
    container "${step.image}"

    input:
    tuple val(step), path('plan.json'), path('cohort.json'), path('merged.zip'), path('targets.zip'), path('tallies/?')

    output:
    path 'out/layout.zip', emit: layout
    path 'out/parts/*', arity: '0..*', emit: parts

    script:
    """
    epiloom-ingest --pipeline ${step.version} --threads ${task.cpus} lay-out
    """
}
