include { ARRANGE } from './processes/arrange'
include { JOIN } from './processes/join'
include { MATRIX } from './processes/matrix'
include { SCATTER } from './processes/scatter'
include { blockBytes; numbered; regrouped; whole; withParts } from './batches'

// One file can only be read in order, so that is all that one task does with a large matrix. The other steps are
// those of src/epiloom/steps/regrouping.py.
workflow FROM_MATRIX {
    take:
    source

    main:
    MATRIX(source.map { run -> [run.step, run.ingest, run.files, run.files.sum { path -> path.size() } > blockBytes(run.options)] })
    cohort = MATRIX.out.cohort
    told = source.map { run -> run.step }.combine(cohort)
    SCATTER(told.combine(MATRIX.out.routes).combine(MATRIX.out.slabs.flatMap { slabs -> numbered(slabs) }))
    ARRANGE(source.map { run -> [run.step, run.ingest] }.combine(cohort).combine(withParts(MATRIX.out.parts, SCATTER.out)))
    JOIN(told.combine(MATRIX.out.sites).combine(regrouped(ARRANGE.out.pieces)))

    qc = MATRIX.out.qc
    targets = MATRIX.out.targets
    annotation = MATRIX.out.annotation
    blocks = MATRIX.out.blocks.mix(whole(ARRANGE.out.blocks))
    samples = MATRIX.out.samples.mix(whole(JOIN.out))

    emit:
    cohort
    qc
    targets
    annotation
    blocks
    samples
}
