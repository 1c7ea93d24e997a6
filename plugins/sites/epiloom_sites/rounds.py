"""The survey and what is learnt from it, for CpGs and windows together."""

from epiloom import Arrays, Block, Design, Run
from epiloom_sites import cpgs, scan, shuffles
from epiloom_sites.fitting import Model
from epiloom_sites.options import SitesOptions
from epiloom_sites.values import has_reads, m_values


def survey(block: Block, design: Design, options: SitesOptions, run: Run) -> Arrays:
    model, values, reads = Model(design), m_values(block), has_reads(block)
    parts = {"cpgs": cpgs.survey(Model(design, capped=not options.published), values)}
    if not scan.uses_ranks(reads, design):
        parts["windows"] = scan.survey(block, values, model, options, run)
    if not options.published and (others := shuffles.shuffled(design, model, run.seed)[0]):
        chosen = shuffles.chosen(block.sites["pos"].to_numpy(), run.n_cpgs, reads)
        parts["shuffles"] = cpgs.survey_shuffles(model, others, m_values(block, chosen))
    return {f"{which} {name}": values for which, rows in parts.items() for name, values in rows.items()}


def part(rows: Arrays, which: str) -> Arrays:
    return {name.removeprefix(f"{which} "): values for name, values in rows.items() if name.startswith(f"{which} ")}


def learn(rows: Arrays, design: Design, options: SitesOptions, run: Run) -> Arrays:
    own, windows, null = (part(rows, name) for name in ("cpgs", "windows", "shuffles"))
    luck = shuffles.shuffled(design, Model(design), run.seed)[1]
    return cpgs.learn(own, null, luck, options.published) | {
        "window priors": scan.learn(windows, own, options.min_cpgs)
    }
