include { JOIN } from './processes/join'
include { MATRIX } from './processes/matrix'
include { TURN } from './processes/turn'
include { blockBatches; regrouped; sampleBytes; together } from './batches'

// One file can only be read in order, so that is all that one task does with a large matrix.
workflow FROM_MATRIX {
    take:
    source

    main:
    runs = source.map { run ->
        run + [apart: run.record.needs_samples && run.files.sum { path -> path.size() } > sampleBytes(run.options)]
    }
    MATRIX(runs.map { run -> [run.step, run.ingest, run.files, run.apart] })
    cohort = MATRIX.out.cohort
    qc = MATRIX.out.qc
    targets = MATRIX.out.targets
    annotation = MATRIX.out.annotation
    blocks = MATRIX.out.blocks

    large = runs.filter { run -> run.apart }
    told = large.map { run -> run.step }.combine(cohort)
    TURN(told.combine(large.combine(together(blocks)).flatMap { run, files -> blockBatches(files, run.options) }))
    JOIN(told.combine(MATRIX.out.sites).combine(regrouped(TURN.out).map { row -> row.tail() }))
    samples = MATRIX.out.samples.mix(JOIN.out)

    emit:
    cohort
    qc
    targets
    annotation
    blocks
    samples
}
