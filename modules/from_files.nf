include { ASSEMBLE } from './processes/assemble'
include { CHECK } from './processes/check'
include { LAY_OUT } from './processes/lay_out'
include { MERGE } from './processes/merge'
include { READ } from './processes/read'
include { READ_ALL } from './processes/read_all'
include { SPLIT } from './processes/split'
include { TALLY } from './processes/tally'
include { batched; blockBytes; fileBytes; inParallel; whole; withParts } from './batches'
include { located; refuseMissing; sizeOf; stageable } from './staging'

// The steps of src/epiloom/steps/files.py.
workflow FROM_FILES {
    take:
    source

    main:
    runs = source.map { run -> run + [readings: readings(run)] }.branch { run ->
        few: run.readings.size() == 1
        many: true
    }
    READ_ALL(runs.few.map { run -> [run.step, run.ingest] + run.readings[0].tail() + [run.files] })

    told = runs.many.map { run -> [run.step, run.ingest] }
    READ(told.combine(runs.many.flatMap { run -> run.readings }))
    calls = inOrder(READ.out.calls).filter { row -> row[0] && row[0].size() == row[0][0][0].of }
    MERGE(
        runs.many.combine(calls).combine(inOrder(READ.out.probes)).map { run, read, lists ->
            // A list is named by its checksum, and mostly all batches have the same.
            [run.step, run.ingest, run.files, read.collect { row -> row[1] }, lists.collect { row -> row[1] }.unique { path -> path.name }]
        }
    )

    // Once read, a file takes far less work, so these batches are larger.
    batches = runs.many.combine(calls).flatMap { run, read ->
        batched(read, read.collect { row -> row[0].bytes }, blockBytes(run.options)).collect { batch, rows ->
            [batch, rows.collect { row -> row[1] }, rows.collect { row -> row[2] }]
        }
    }
    drafted = told.combine(MERGE.out.draft).combine(MERGE.out.merged)
    TALLY(drafted.combine(batches))
    LAY_OUT(drafted.combine(MERGE.out.targets).combine(whole(TALLY.out).map { files -> [files] }))
    SPLIT(told.combine(MERGE.out.merged).combine(LAY_OUT.out.layout).combine(batches))
    CHECK(told.combine(LAY_OUT.out.layout).combine(whole(SPLIT.out.checks).map { files -> [files] }))
    ASSEMBLE(told.combine(CHECK.out.cohort).combine(withParts(LAY_OUT.out.parts, SPLIT.out.pieces)))

    cohort = READ_ALL.out.cohort.mix(CHECK.out.cohort)
    qc = READ_ALL.out.qc.mix(CHECK.out.qc)
    targets = READ_ALL.out.targets.mix(MERGE.out.targets)
    annotation = READ_ALL.out.annotation.mix(MERGE.out.annotation)
    blocks = READ_ALL.out.blocks.mix(whole(ASSEMBLE.out))
    samples = READ_ALL.out.samples.mix(whole(SPLIT.out.samples))

    emit:
    cohort
    qc
    targets
    annotation
    blocks
    samples
}

// From rows that begin with their batch to one item, [rows].
def inOrder(outputs) {
    return outputs.toList().map { rows -> [rows.toSorted { row -> row[0].number }] }
}

// [batch, rows, absent rows, files]. Under a screen, a file that is not there is that patient's no-call and not the run's end.
def readings(run) {
    def samples = run.record.sheet.columns.sample
    def addresses = samples.collect { sample -> run.record.sample_files[sample] }
    def sizes = inParallel(addresses) { address -> sizeOf(address) }
    if (sizes.contains(null) && !run.record.screens) {
        refuseMissing("Sample ${samples[sizes.indexOf(null)]}", addresses[sizes.indexOf(null)])
    }
    return batched((0..<sizes.size()).toList(), sizes.collect { size -> size ?: 0 }, fileBytes(run.options)).collect { batch, rows ->
        def present = rows.findAll { row -> sizes[row] != null }
        def files = present.collect { row -> stageable(located(addresses[row])) }
        [batch + [bytes: present.sum(0L) { row -> sizes[row] }], present, rows - present, files]
    }
}
