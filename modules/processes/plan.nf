// Check the run, and write its schedule. Never cached: only by running can it see that an engine's code has changed.
process PLAN {
    cache false
    label 'epiloom_small'
    container "${call.image}"

    input:
    tuple val(call), path('options.json'), path('files/?'), path('jobs/?'), path('first.json'), path('first/?')

    output:
    path 'schedule.json'

    script:
    """
    epiloom-plan --pipeline ${call.version} --threads ${task.cpus} run
    """

    stub:
    def steps = [['read', 'ingest', ''], ['fit', 'dmr', 'blocks'], ['report', 'report', '']].collect { round, executable, over ->
        [round: round, name: 'stub', group: executable, executable: executable, over: over, beside: [], reads: [], weight: 1]
    }
    """
    echo '${groovy.json.JsonOutput.toJson([steps: steps, inputs: [], records: [:], outputs: []])}' > schedule.json
    """
}
