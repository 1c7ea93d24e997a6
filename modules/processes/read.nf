// Read a batch of per-sample files. `rows` are their samples' places in the plan's sheet.
process READ {
    tag "${batch.number}/${batch.of}"
    label 'epiloom_batch'
    container "${step.image}"

    input:
    tuple val(step), path('plan.json'), val(batch), val(rows), val(absent), path('files/?')

    output:
    tuple val(step), val(batch), path('out/calls')

    script:
    """
    epiloom-ingest --pipeline ${step.version} --threads ${task.cpus} read ${rows.join(' ')} ${absent.collect { row -> '--absent ' + row }.join(' ')}
    """
}
