"""copy-number: deletions and duplications, from the total signal of a methylation array."""

from epiloom import Engine, Needs, hookimpl
from epiloom_copy_number.options import NAME, CopyOptions
lazy from epiloom import Arrays, Block, Design, Model, Result, Run, Sample, SampleResult, Tables
lazy from epiloom.stats.screens import check_controls, check_reference, provenance
lazy from epiloom_copy_number.building import build_model, fit_block
lazy from epiloom_copy_number.controls import learn, survey
lazy from epiloom_copy_number.patient import screen_sample
lazy from epiloom_copy_number.report import report

FORMAT = 1
MIN_CONTROLS = 4


@hookimpl
def epiloom_engine() -> Engine:
    return Engine(
        name=NAME,
        kind="screen",
        description="Finds each sample's deletions and duplications in the total signal of its IDAT files",
        citation="Olshen AB et al. (2004) Circular binary segmentation for the analysis of array-based DNA copy "
        "number data. Biostatistics 5. doi:10.1093/biostatistics/kxh008",
        contract=1,
        options=CopyOptions,
    )


@hookimpl
def epiloom_plan(design: Design, options: CopyOptions) -> Needs:
    provenance(design, options, Run())  # refuses a sheet of mixed tissues
    if not options.reference:
        check_controls(design, NAME, MIN_CONTROLS)
    return Needs(signals=True)


@hookimpl
def epiloom_survey(block: Block, design: Design, run: Run) -> Arrays:
    return survey(block, design, run)


@hookimpl
def epiloom_learn(rows: Arrays, design: Design, run: Run) -> Arrays:
    return learn(rows, design, run, MIN_CONTROLS)


@hookimpl
def epiloom_fit(block: Block, learned: Arrays) -> Arrays:
    return fit_block(block, learned)


@hookimpl
def epiloom_train(rows: Arrays, learned: Arrays, design: Design, options: CopyOptions, run: Run) -> Model:
    return build_model(rows, learned, FORMAT, provenance(design, options, run))


@hookimpl
def epiloom_reopen(model: Model, design: Design, options: CopyOptions, run: Run) -> Model:
    check_reference(model, FORMAT, provenance(design, options, run), NAME)
    return model


@hookimpl
def epiloom_apply(sample: Sample, model: Model, design: Design, options: CopyOptions) -> SampleResult:
    return screen_sample(sample, model, design, options)


@hookimpl
def epiloom_report(tables: Tables, model: Model, options: CopyOptions) -> Result:
    return report(tables, model, options)
