include { ASSEMBLE } from './processes/assemble'
include { LAY_OUT } from './processes/lay_out'
include { MATRIX } from './processes/matrix'
include { READ } from './processes/read'
include { SPLIT } from './processes/split'
include { batched; blockBytes; fileBatches; fileBytes; gathered; listed; sampleBytes } from './batches'
include { existing; located; readJson; stepOf } from './staging'

// From a matrix or per-sample files to the cohort's record, and batches of blocks and of samples.
workflow INGEST {
    take:
    planned

    main:
    source = planned
        .map { run -> run + [step: stepOf(run.options, 'ingest', 'ingest'), record: readJson(run.ingest)] }
        .branch { run ->
            files: run.record.sample_files
            matrix: true
        }

    MATRIX(source.matrix.map { run -> [run.step, run.ingest, run.files] })

    plan = source.files.map { run -> run.ingest }
    READ(source.files.flatMap { run -> readings(run) })
    LAY_OUT(source.files.map { run -> [run.step, run.ingest, run.files] }.join(gathered(READ.out)))
    SPLIT(READ.out.combine(plan).combine(LAY_OUT.out.layout))
    pieces = gathered(
        SPLIT.out.pieces.flatMap { batch, folders -> listed(folders).collect { folder -> [folder.name, batch, folder] } }
    )
    parts = LAY_OUT.out.parts.flatMap { paths -> listed(paths).collect { part -> [part.simpleName, part] } }
    ASSEMBLE(
        source.files
            .map { run -> [run.step, run.ingest] }
            .combine(LAY_OUT.out.cohort)
            .combine(parts.join(pieces, failOnMismatch: true).map { row -> row.tail() })
    )

    blocks = planned.combine(together(MATRIX.out.blocks.mix(ASSEMBLE.out))).flatMap { run, files ->
        // Who asks for a number of blocks gets a task for each.
        fileBatches(files, run.options.blocks ? 0 : blockBytes(run.options))
    }
    samples = planned.combine(together(MATRIX.out.samples.mix(SPLIT.out.samples))).flatMap { run, files ->
        fileBatches(files, sampleBytes(run.options))
    }
    cohort = MATRIX.out.cohort.mix(LAY_OUT.out.cohort)
    qc = MATRIX.out.qc.mix(LAY_OUT.out.qc)
    targets = MATRIX.out.targets.mix(LAY_OUT.out.targets)
    annotation = MATRIX.out.annotation.mix(LAY_OUT.out.annotation)

    emit:
    cohort
    qc
    targets
    annotation
    blocks
    samples
}

def together(outputs) {
    return outputs.flatMap { files -> listed(files) }.toList().map { files -> [files] }
}

// The inputs of READ. Under a screen, a file that is not there is that patient's no-call and not the run's end.
def readings(run) {
    def plan = run.record
    def files = plan.sheet.columns.sample.collect { sample ->
        def address = plan.sample_files[sample]
        plan.screens && !located(address).exists() ? null : existing("Sample ${sample}", address)
    }
    def sizes = files.collect { path -> path == null ? 0 : path.size() }
    return batched((0..<files.size()).toList(), sizes, fileBytes(run.options)).collect { batch, rows ->
        def present = rows.findAll { row -> files[row] != null }
        [run.step, run.ingest, batch, present, rows - present, present.collect { row -> files[row] }]
    }
}
