// Read a batch of per-sample files. `rows` are their samples' places in the plan's sheet.
process READ {
    tag "${batch.number}/${batch.of}"
    label 'epiloom_batch'
    container "${step.image}"

    input:
    tuple val(step), path('plan.json'), val(batch), val(rows), val(absent), path('calls/?')

    output:
    tuple val(batch), path('out/sites'), path('out/values'), emit: calls
    tuple val(batch), path('out/probes/*'), emit: probes, optional: true

    script:
    """
    epiloom-ingest --pipeline ${step.version} --threads ${task.cpus} read ${rows.join(' ')} ${absent.collect { row -> '--absent ' + row }.join(' ')}
    """
}
