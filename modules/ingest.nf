include { FROM_FILES } from './from_files'
include { FROM_MATRIX } from './from_matrix'
include { blockBytes; fileBatches; sampleBytes; together } from './batches'
include { readJson; stepOf } from './staging'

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
    FROM_MATRIX(source.matrix)
    FROM_FILES(source.files)

    blocks = planned.combine(together(FROM_MATRIX.out.blocks.mix(FROM_FILES.out.blocks))).flatMap { run, files ->
        // Who asks for a number of blocks gets a task for each.
        fileBatches(files, run.options.blocks ? 0 : blockBytes(run.options))
    }
    samples = planned.combine(together(FROM_MATRIX.out.samples.mix(FROM_FILES.out.samples))).flatMap { run, files ->
        fileBatches(files, sampleBytes(run.options))
    }
    cohort = FROM_MATRIX.out.cohort.mix(FROM_FILES.out.cohort)
    qc = FROM_MATRIX.out.qc.mix(FROM_FILES.out.qc)
    targets = FROM_MATRIX.out.targets.mix(FROM_FILES.out.targets)
    annotation = FROM_MATRIX.out.annotation.mix(FROM_FILES.out.annotation)

    emit:
    cohort
    qc
    targets
    annotation
    blocks
    samples
}
