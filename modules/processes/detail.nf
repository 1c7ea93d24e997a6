// Take a closer look at the selected regions of a batch of blocks.
process DETAIL {
    tag "${step.name} ${batch.number}/${batch.of}"
    label 'epiloom_batch'
    container "${step.image}"

    input:
    tuple val(step), path('job.json'), path('files/?'), path('cohort.json'),
        path('gathered.zip'), val(batch), path('blocks/*')

    output:
    tuple val(step), val(batch), path('out')

    script:
    """
    epiloom-dmr --pipeline ${step.version} --threads ${task.cpus} detail
    """
}
