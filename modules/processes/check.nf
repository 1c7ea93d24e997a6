// Run QC, and write the cohort's record.
process CHECK {
    label 'epiloom_genome'
    container "${step.image}"

    input:
    tuple val(step), path('plan.json'), path('layout.zip'), path('checks/*')

    output:
    path 'out/cohort.json', emit: cohort
    path 'out/qc.zip', emit: qc

    script:
    """
    epiloom-ingest --pipeline ${step.version} --threads ${task.cpus} check
    """
}
