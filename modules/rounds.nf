include { INGEST } from './processes/ingest'
include { MAP } from './processes/map'
include { REDUCE } from './processes/reduce'
include { finished; mapping; reducing } from './tasks'

// One round of the schedule: its map steps, and then its reduce steps. A run is a map, which `planning.nf` describes.
workflow ROUND {
    take:
    runs
    round

    main:
    begun = runs.map { run -> mapping(run, round) }
    mapped = finished(begun, MAP(begun.flatMap { run -> run.tasks })).map { run -> reducing(run, round) }
    done = finished(mapped, REDUCE(mapped.flatMap { run -> run.tasks }))

    emit:
    done
}

// The same, with the resources that reading takes.
workflow INGEST_ROUND {
    take:
    runs
    round

    main:
    begun = runs.map { run -> mapping(run, round) }
    mapped = finished(begun, MAP(begun.flatMap { run -> run.tasks })).map { run -> reducing(run, round) }
    done = finished(mapped, INGEST(mapped.flatMap { run -> run.tasks }))

    emit:
    done
}
