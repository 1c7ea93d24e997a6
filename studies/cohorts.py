"""The reference cohorts of the region engines, as blocks."""

import epiloom


def reference_cohort(table, name):
    """The block and sheet of `real`, `syn`, `synmiss`, or `real_betas_ex1` and so on, clipped as R's answers were."""
    real = name.startswith("real")
    file = "real_betas_chr22" if name == "real" else name if real else f"{name}_betas"
    betas = table(f"regions/{file}", index_col=0)
    sites = table("regions/real_positions_hg19" if real else "regions/syn_regions").set_index("probe")
    sheet = table("regions/real_pheno" if real else "regions/syn_pheno").set_index("Sample").loc[betas.columns]
    block = epiloom.make_block(sites.loc[betas.index].rename_axis("probe").reset_index(), betas.to_numpy(), clip=0.001)
    return block, sheet.rename_axis("sample").reset_index()


def array_cohort(table, name):
    """The block and sheet of a 450K cohort in `arrays`, such as `esophagus_chr10`."""
    betas, sheet = table(f"arrays/{name}_beta", index_col=0), table(f"arrays/{name}_samples")
    sites = table("arrays/hm450_positions", usecols=["probe", "chrom", "pos"]).set_index("probe").loc[betas.index]
    return epiloom.make_block(sites.rename_axis("probe").reset_index(), betas[sheet["sample"]].to_numpy()), sheet
