include { APPLY } from './processes/apply'
include { DETAIL } from './processes/detail'
include { FIND } from './processes/find'
include { FINISH } from './processes/finish'
include { FIT } from './processes/fit'
include { GATHER } from './processes/gather'
include { LEARN } from './processes/learn'
include { POOL } from './processes/pool'
include { SURVEY } from './processes/survey'
include { TABULATE } from './processes/tabulate'
include { TRAIN } from './processes/train'
include { gathered } from './batches'

// The rounds of the plugin contract, for every engine at once. Channels are joined on an engine's `step`,
// and `[]` stands for the file of a round that the engine skips.
workflow ENGINES {
    take:
    engines // [step, job.json, files, cohort.json]
    blocks // [batch, files]
    samples // [batch, files]
    targets
    annotation

    main:
    tests = engines.filter { engine -> engine[0].executable == 'dmr' }
    models = engines.filter { engine -> engine[0].executable in ['segment', 'screen'] }
    fitting = engines.filter { engine -> engine[0].executable in ['dmr', 'screen'] && !engine[0].stored }
    pooling = engines.filter { engine -> engine[0].executable == 'segment' && !engine[0].stored }

    FIND(engines.filter { engine -> engine[0].executable == 'regions' }.combine(blocks).combine(targets))
    withRegions = fitting.filter { engine -> engine[0].regions }.combine(blocks.join(FIND.out.regions))
    without = fitting.filter { engine -> !engine[0].regions }.combine(blocks.map { batch -> batch + [[]] })
    work = withRegions.mix(without)

    SURVEY(work.filter { row -> row[0].surveys })
    LEARN(engines.join(gathered(SURVEY.out)))
    learned = LEARN.out.mix(skipping(engines.filter { engine -> !engine[0].surveys || engine[0].stored }))
    FIT(work.combine(learned, by: 0))
    POOL(pooling.combine(samples))
    rows = gathered(FIT.out.mix(POOL.out)).mix(skipping(engines.filter { engine -> engine[0].stored }))

    GATHER(tests.join(rows).join(learned))
    DETAIL(tests.join(GATHER.out).combine(blocks))
    TABULATE(tests.join(GATHER.out).join(gathered(DETAIL.out)).combine(annotation))

    TRAIN(models.join(rows).join(learned))
    APPLY(models.join(TRAIN.out).combine(samples))
    FINISH(models.join(TRAIN.out).join(gathered(APPLY.out.rows)))

    closed = TABULATE.out.mix(FINISH.out)
    finished = closed.map { row -> row.take(2) }
    folders = closed.map { row -> row.drop(2) }.mix(APPLY.out.results)
    finder = FIND.out.about.filter { row -> row[0].number == 1 }.map { row -> row[1] }.toList()

    emit:
    finder // [finder.zip], or nothing
    finished // [step, result.zip]
    folders // [results, checksums.json]
}

def skipping(engines) {
    return engines.map { engine -> [engine[0], []] }
}
