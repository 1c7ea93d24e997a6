// Settle the cohort's CpGs and cuts from all samples' calls, and run QC.
process LAY_OUT {
    label 'epiloom_ingest'
    container "${step.image}"

    input:
    tuple val(step), path('plan.json'), path('files/?'), path('parts/?')

    output:
    path 'out/cohort.json', emit: cohort
    path 'out/qc.zip', emit: qc
    path 'out/targets.zip', emit: targets
    path 'out/annotation.zip', emit: annotation
    path 'out/layout.zip', emit: layout
    path 'out/parts/*', emit: parts, optional: true

    script:
    """
    epiloom-ingest --pipeline ${step.version} --threads ${task.cpus} lay-out
    """
}
