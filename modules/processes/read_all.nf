// Take per-sample files that are too few to share out all the way to blocks and samples.
process READ_ALL {
    label 'epiloom_ingest'
    container "${step.image}"

    input:
    tuple val(step), path('plan.json'), val(rows), val(absent), path('calls/?'), path('files/?')

    output:
    path 'out/cohort.json', emit: cohort
    path 'out/qc.zip', emit: qc
    path 'out/targets.zip', emit: targets
    path 'out/annotation.zip', emit: annotation
    path 'out/blocks/*', arity: '0..*', emit: blocks
    path 'out/samples/*', arity: '0..*', emit: samples

    script:
    """
    epiloom-ingest --pipeline ${step.version} --threads ${task.cpus} read --whole ${rows.join(' ')} ${absent.collect { row -> '--absent ' + row }.join(' ')}
    """
}
