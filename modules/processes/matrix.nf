// Read and check a matrix, and cut it into blocks and samples; or, if `apart`, leave its rows in slabs.
process MATRIX {
    label 'epiloom_ingest'
    container "${step.image}"

    input:
    tuple val(step), path('plan.json'), path('files/?'), val(apart)

    output:
    path 'out/cohort.json', emit: cohort
    path 'out/qc.zip', emit: qc
    path 'out/targets.zip', emit: targets
    path 'out/annotation.zip', emit: annotation
    path 'out/blocks/*', arity: '0..*', emit: blocks
    path 'out/samples/*', arity: '0..*', emit: samples
    path 'out/sites.zip', emit: sites, optional: true
    path 'out/routes.zip', emit: routes, optional: true
    path 'out/slabs/*', arity: '0..*', emit: slabs
    path 'out/parts/*', arity: '0..*', emit: parts

    script:
    """
    epiloom-ingest --pipeline ${step.version} --threads ${task.cpus} matrix ${apart ? '--apart' : ''}
    """
}
