// Find the co-methylated regions of a batch of blocks.
process FIND {
    tag "${step.name} ${batch.number}/${batch.of}"
    label 'epiloom_batch'
    container "${step.image}"

    input:
    tuple val(step), path('job.json'), path('files/?'), path('cohort.json'),
        val(batch), path('blocks/*'), path('targets.zip')

    output:
    tuple val(batch), path('out'), emit: regions
    tuple val(batch), path('finder.zip'), emit: about

    script:
    """
    epiloom-regions --pipeline ${step.version} --threads ${task.cpus} find
    """
}
