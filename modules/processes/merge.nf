// Find the CpGs that any sample has.
process MERGE {
    label 'epiloom_ingest'
    container "${step.image}"

    input:
    tuple val(step), path('plan.json'), path('files/?'), path('sites/?'), path('probes/?')

    output:
    path 'out/draft.json', emit: draft
    path 'out/merged.zip', emit: merged
    path 'out/targets.zip', emit: targets
    path 'out/annotation.zip', emit: annotation

    script:
    """
    epiloom-ingest --pipeline ${step.version} --threads ${task.cpus} merge
    """
}
