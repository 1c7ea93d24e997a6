// Join a region test's fits, and control the false discovery rate over the genome.
process GATHER {
    tag "${step.name}"
    label 'epiloom_genome'
    container "${step.image}"

    input:
    tuple val(step), path('job.json'), path('files/?'), path('cohort.json'),
        path('parts/?'), path('learned.zip')

    output:
    tuple val(step), path('gathered.zip')

    script:
    """
    epiloom-dmr --pipeline ${step.version} --threads ${task.cpus} gather
    """
}
