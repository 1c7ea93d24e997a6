"""clinical-outlier: one patient against an age- and sex-adjusted reference."""

from __future__ import annotations

from typing import TYPE_CHECKING

from epiloom import Engine, Needs, hookimpl
from epiloom_clinical_outlier.options import NAME, ScreenOptions

if TYPE_CHECKING:
    from epiloom import Arrays, Block, Design, Model, Result, Run, Sample, SampleResult, Tables


@hookimpl
def epiloom_engine() -> Engine:
    return Engine(
        name=NAME,
        kind="screen",
        description="Screens each patient for methylation disorders against an age- and sex-adjusted reference",
        citation="Walsh JR et al. (2024) A supervised learning method for classifying methylation disorders. "
        "BMC Bioinformatics 25. doi:10.1186/s12859-024-05673-1",
        contract=1,
        options=ScreenOptions,
    )


@hookimpl
def epiloom_plan(design: Design, options: ScreenOptions) -> Needs:
    from epiloom_clinical_outlier.people import check_sheet

    check_sheet(design, options)
    return Needs(regions=False)


@hookimpl
def epiloom_survey(block: Block, design: Design, options: ScreenOptions, run: Run, files: Tables) -> Arrays:
    from epiloom_clinical_outlier.learning import survey
    from epiloom_clinical_outlier.panel import choose_panel

    return survey(block, design, options, run, choose_panel(files, run.genome))


@hookimpl
def epiloom_learn(rows: Arrays, design: Design, options: ScreenOptions, run: Run, files: Tables) -> Arrays:
    from epiloom_clinical_outlier.learning import learn
    from epiloom_clinical_outlier.panel import choose_panel

    return learn(rows, design, options, run, choose_panel(files, run.genome))


@hookimpl
def epiloom_fit(block: Block, learned: Arrays, design: Design, options: ScreenOptions, run: Run) -> Arrays:
    from epiloom_clinical_outlier.building import fit_block

    return fit_block(block, learned, design, options, run)


@hookimpl
def epiloom_train(rows: Arrays, learned: Arrays, design: Design, options: ScreenOptions, run: Run) -> Model:
    from epiloom_clinical_outlier.building import build_model

    return build_model(rows, learned, design, options, run)


@hookimpl
def epiloom_reopen(model: Model, design: Design, options: ScreenOptions, run: Run, files: Tables) -> Model:
    from epiloom_clinical_outlier.suitability import check_reference

    check_reference(model, design, options, run, files)
    return model


@hookimpl
def epiloom_apply(sample: Sample, model: Model, design: Design, options: ScreenOptions) -> SampleResult:
    from epiloom_clinical_outlier.patient import screen_sample

    return screen_sample(sample, model, design, options)


@hookimpl
def epiloom_report(tables: Tables, model: Model, design: Design, options: ScreenOptions) -> Result:
    from epiloom_clinical_outlier.report import report

    return report(tables, model, design, options)
