"""clinical-outlier: one patient against a reference of healthy controls."""

from epiloom import Engine, Needs, hookimpl
from epiloom_clinical_outlier.options import NAME, ScreenOptions
lazy from epiloom import Arrays, Block, Design, Model, Result, Run, Sample, SampleResult, Tables
lazy from epiloom_clinical_outlier.building import build_model, fit_block
lazy from epiloom_clinical_outlier.learning import learn, survey
lazy from epiloom_clinical_outlier.panel import choose_panel
lazy from epiloom_clinical_outlier.patient import screen_sample
lazy from epiloom_clinical_outlier.people import check_sheet
lazy from epiloom_clinical_outlier.report import report as summarise
lazy from epiloom_clinical_outlier.suitability import check_reference


@hookimpl
def epiloom_engine() -> Engine:
    return Engine(
        name=NAME,
        kind="screen",
        description="Screens each patient for imprinting disorders and fragile X syndrome, against healthy controls",
        citation="Walsh JR et al. (2024) A supervised learning method for classifying methylation disorders. "
        "BMC Bioinformatics 25. doi:10.1186/s12859-024-05673-1",
        contract=1,
        options=ScreenOptions,
    )


@hookimpl
def epiloom_plan(design: Design, options: ScreenOptions) -> Needs:
    check_sheet(design, options)
    return Needs(regions=False)


@hookimpl
def epiloom_survey(block: Block, design: Design, options: ScreenOptions, run: Run, files: Tables) -> Arrays:
    return survey(block, design, options, run, choose_panel(files, run.genome))


@hookimpl
def epiloom_learn(rows: Arrays, design: Design, options: ScreenOptions, run: Run, files: Tables) -> Arrays:
    return learn(rows, design, options, run, choose_panel(files, run.genome))


@hookimpl
def epiloom_fit(block: Block, learned: Arrays, design: Design, options: ScreenOptions, run: Run) -> Arrays:
    return fit_block(block, learned, design, options, run)


@hookimpl
def epiloom_train(rows: Arrays, learned: Arrays, design: Design, options: ScreenOptions, run: Run) -> Model:
    return build_model(rows, learned, design, options, run)


@hookimpl
def epiloom_reopen(model: Model, design: Design, options: ScreenOptions, run: Run, files: Tables) -> Model:
    check_reference(model, design, options, run, files)
    return model


@hookimpl
def epiloom_apply(sample: Sample, model: Model, design: Design, options: ScreenOptions) -> SampleResult:
    return screen_sample(sample, model, design, options)


@hookimpl
def epiloom_report(tables: Tables, model: Model, design: Design, options: ScreenOptions) -> Result:
    return summarise(tables, model, design, options)
