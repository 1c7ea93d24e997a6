"""episignatures: published syndrome signatures, scored against a laboratory's own controls."""

from epiloom import Engine, Needs, hookimpl
from epiloom_episignatures.options import NAME, PUBLISHED, WORKBOOK, SignatureOptions
lazy from epiloom import Arrays, Block, Design, Model, Result, Run, Sample, SampleResult, Tables
lazy from epiloom.stats.screens import check_controls, check_reference, provenance
lazy from epiloom_episignatures.building import build_model, control_values, survey
lazy from epiloom_episignatures.patient import screen_sample
lazy from epiloom_episignatures.reference import FORMAT
lazy from epiloom_episignatures.report import report
lazy from epiloom_episignatures.tables import check_same, read_signatures

MIN_CONTROLS = 10


@hookimpl
def epiloom_engine() -> Engine:
    return Engine(
        name=NAME,
        kind="screen",
        description="Scores each patient for the episignatures of genetic syndromes, against healthy controls",
        citation="Aref-Eshghi E et al. (2020) Evaluation of DNA methylation episignatures for diagnosis and phenotype "
        "correlations in 42 Mendelian neurodevelopmental disorders. Am J Hum Genet 106. doi:10.1016/j.ajhg.2020.01.019",
        contract=1,
        options=SignatureOptions,
        public={PUBLISHED: WORKBOOK},
    )


@hookimpl
def epiloom_plan(design: Design, options: SignatureOptions) -> Needs:
    provenance(design, options, Run())  # refuses a sheet of mixed tissues
    if not options.reference:
        check_controls(design, NAME, MIN_CONTROLS)
    if options.signatures:
        return Needs(counts=True, positions="any")
    return Needs(counts=True, public=[] if options.reference else [PUBLISHED])


@hookimpl
def epiloom_survey(block: Block) -> Arrays:
    return survey(block)


@hookimpl
def epiloom_learn(rows: Arrays, design: Design, options: SignatureOptions, run: Run, files: Tables) -> Arrays:
    return read_signatures(files, provenance(design, options, run), bool(rows["named"].any()))


@hookimpl
def epiloom_fit(block: Block, learned: Arrays, design: Design, run: Run) -> Arrays:
    return control_values(block, learned, design, run)


@hookimpl
def epiloom_train(rows: Arrays, learned: Arrays, design: Design, options: SignatureOptions, run: Run) -> Model:
    return build_model(rows, learned, design, options, run, MIN_CONTROLS)


@hookimpl
def epiloom_reopen(model: Model, design: Design, options: SignatureOptions, run: Run, files: Tables) -> Model:
    samples = provenance(design, options, run)
    check_reference(model, FORMAT, samples, NAME)
    if options.signatures:
        check_same(files, samples, model.meta["signatures"]["version"])
    return model


@hookimpl
def epiloom_apply(sample: Sample, model: Model) -> SampleResult:
    return screen_sample(sample, model)


@hookimpl
def epiloom_report(tables: Tables, model: Model) -> Result:
    return report(tables, model)
