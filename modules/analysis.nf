include {
    INGEST_ROUND as READ
    INGEST_ROUND as COUNT
    INGEST_ROUND as SPLIT
    INGEST_ROUND as REGROUP
    ROUND as COVARIATES
    ROUND as FACTORS
    ROUND as FIND
    ROUND as SURVEY
    ROUND as FIT
    ROUND as DETAIL
    ROUND as FOLLOW
    ROUND as REPORT
} from './rounds'
include { namesIn; pathOf; readJson } from './staging'

// The schedule's rounds, since Nextflow has no loop. Each result stays in the folder of the task that wrote it.
workflow ANALYSIS {
    take:
    planned

    main:
    READ(planned, 'read')
    COUNT(READ.out, 'count')
    SPLIT(COUNT.out, 'split')
    REGROUP(SPLIT.out, 'regroup')
    COVARIATES(REGROUP.out, 'covariates')
    FACTORS(COVARIATES.out, 'factors')
    FIND(FACTORS.out, 'find')
    SURVEY(FIND.out, 'survey')
    FIT(SURVEY.out, 'fit')
    DETAIL(FIT.out, 'detail')
    FOLLOW(DETAIL.out, 'follow')
    REPORT(FOLLOW.out, 'report')
    results = REPORT.out.map { run ->
        def files = namesIn(run, 'results').collectEntries { name -> [name - 'results/', pathOf(run, name)] }
        [files, readJson(pathOf(run, 'summary.json'))]
    }

    emit:
    results // [each result's file by its name in the output folder, summary.json]
}
