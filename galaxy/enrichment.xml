<tool id="epiloom_enrichment" name="Epiloom enrichment" version="0.3.1+galaxy0" profile="24.0">
    <description>follow-up for DNA methylation</description>
    <requirements>
        <requirement type="package" version="0.3.1">epiloom</requirement>
    </requirements>
    <version_command>epiloom --version</version_command>
    <command detect_errors="exit_code"><![CDATA[
#import re
mkdir -p inputs/.options && cp '$input' inputs/.sheet &&
#for $file in list($files or []) + list($idats or [])
## Galaxy takes the ending off a collection's names.
#set $link = re.sub(r"(_Grn|_Red)\Z", r"\1.idat", re.sub("[^A-Za-z0-9_.+-]", "_", $file.element_identifier))
ln -s '$file' 'inputs/$link' &&
#end for
#if $matrix
ln -s '$matrix' inputs/.options/matrix &&
#end if
#if $cpg_sites
ln -s '$cpg_sites' inputs/.options/cpg_sites &&
#end if
#if $manifest
ln -s '$manifest' inputs/.options/manifest &&
#end if
#if $mask_file
ln -s '$mask_file' inputs/.options/mask &&
#end if
#if $gtf
ln -s '$gtf' inputs/.options/gtf &&
#end if
#if $islands
ln -s '$islands' inputs/.options/islands &&
#end if
#if $regions
ln -s '$regions' inputs/.options/regions &&
#end if
#if $within_file
ln -s '$within_file' inputs/.options/within &&
#end if
#if $enrichment.sets
ln -s '$enrichment.sets' inputs/.options/enrichment.sets &&
#end if
#if $cells.panel_file
ln -s '$cells.panel_file' inputs/.options/cells.panel &&
#end if
#if $clocks.clocks_file
ln -s '$clocks.clocks_file' inputs/.options/clocks.clocks &&
#end if
EPILOOM_CONFINE=inputs epiloom run --params-file '$options' --input inputs/.sheet
--engines '$engines',enrichment --outdir results --threads "\${GALAXY_SLOTS:-1}"
#if $matrix
--matrix inputs/.options/matrix
#end if
#if $cpg_sites
--cpg_sites inputs/.options/cpg_sites
#end if
#if $manifest
--manifest inputs/.options/manifest
#end if
#if $mask
--mask '$mask'
#end if
#if $mask_file
--mask inputs/.options/mask
#end if
#if $gtf
--gtf inputs/.options/gtf
#end if
#if $islands
--islands inputs/.options/islands
#end if
#if $regions
--regions inputs/.options/regions
#end if
#if $within
--within '$within'
#end if
#if $within_file
--within inputs/.options/within
#end if
#if $enrichment.sets
--enrichment.sets inputs/.options/enrichment.sets
#end if
#if $cells.panel
--cells.panel '$cells.panel'
#end if
#if $cells.panel_file
--cells.panel inputs/.options/cells.panel
#end if
#if $clocks.clocks
--clocks.clocks '$clocks.clocks'
#end if
#if $clocks.clocks_file
--clocks.clocks inputs/.options/clocks.clocks
#end if
&& python -m zipfile -c results.zip results
    ]]></command>
    <configfiles>
        <inputs name="options" filename="options.json"/>
    </configfiles>
    <inputs>
        <param name="input" label="input" help="Sample sheet: `sample`, any phenotype columns, and `file` for per-sample data; or Illumina&#39;s own" type="data" format="data" optional="false"/>
        <param name="genome" label="genome" help="Build of the positions, such as hg19 or hg38" type="text" value="" optional="false">
            <sanitizer sanitize="false"/>
        </param>
        <param name="phenotype" label="phenotype" help="Sheet column to test: labels, or a number per sample" type="text" value="" optional="true">
            <sanitizer sanitize="false"/>
        </param>
        <param name="baseline" label="baseline" help="The phenotype&#39;s control level; also marks a screen&#39;s controls" type="text" value="" optional="true">
            <sanitizer sanitize="false"/>
        </param>
        <param name="covariates" label="covariates" help="Sheet columns to adjust for, comma-separated" type="text" value="" optional="true">
            <sanitizer sanitize="false"/>
        </param>
        <param name="batch" label="batch" help="Columns such as plate or slide: labels to adjust for, also removed before finding regions" type="text" value="" optional="true">
            <sanitizer sanitize="false"/>
        </param>
        <param name="categorical" label="categorical" help="Other columns whose numbers are labels" type="text" value="" optional="true">
            <sanitizer sanitize="false"/>
        </param>
        <param name="subject" label="subject" help="Column that ties samples together: pairs, twins, visits. `none` if they are independent" type="text" value="" optional="true">
            <sanitizer sanitize="false"/>
        </param>
        <param name="interaction" label="interaction" help="Test whether the phenotype&#39;s effect depends on this column, in place of the effect itself" type="text" value="" optional="true">
            <sanitizer sanitize="false"/>
        </param>
        <param name="matrix" label="matrix" help="CpGs by samples, when there are no per-sample files" type="data" format="data" optional="true"/>
        <param name="scale" label="scale" help="The matrix&#39;s scale; by default told from its values" type="select" optional="true">
            <option value="beta">beta</option>
            <option value="m">m</option>
            <option value="percent">percent</option>
        </param>
        <param name="detection_p" label="detection_p" help="A value with a larger detection p-value is missing; by default 0.05 for IDAT files, and 0.01 for a matrix" type="float" value="" optional="true"/>
        <param name="format" label="format" help="Layout of the per-sample files, such as bismark-cov; by default told from their rows" type="text" value="" optional="true">
            <sanitizer sanitize="false"/>
        </param>
        <param name="min_coverage" label="min_coverage" help="Reads that a sequenced CpG needs in a sample to count in region tests and references" type="integer" value="5" optional="false"/>
        <param name="context" label="context" help="The cytosines to take from per-sample files; CHG and CHH are for plants" type="select" optional="false">
            <option value="CG" selected="true">CG</option>
            <option value="CHG">CHG</option>
            <option value="CHH">CHH</option>
        </param>
        <param name="cpg_sites" label="cpg_sites" help="The genome&#39;s CpGs, as BED or wgbstools&#39; index: pairs the strands of files that name none, and drops other cytosines" type="data" format="data" optional="true"/>
        <param name="array" label="array" help="The array whose public manifest and mask to use; by default told from the probes" type="select" optional="true">
            <option value="HM450">HM450</option>
            <option value="EPIC">EPIC</option>
            <option value="EPICv2">EPICv2</option>
            <option value="MSA">MSA</option>
            <option value="MM285">MM285</option>
        </param>
        <param name="manifest" label="manifest" help="Probe positions; by default the array&#39;s public manifest, downloaded once" type="data" format="data" optional="true"/>
        <param name="other_arrays" label="other_arrays" help="Where IDAT files are from several arrays: the further arrays&#39; manifests or names" type="text" value="" optional="true">
            <sanitizer sanitize="false"/>
        </param>
        <param name="mask" label="mask" help="Probes or intervals to drop, or `none`; by default the manifest&#39;s or the array&#39;s mask" type="select" optional="true">
            <option value="none">none</option>
        </param>
        <param name="mask_file" label="mask_file" help="A file of your own, in place of mask" type="data" format="data" optional="true"/>
        <param name="gtf" label="gtf" help="Genes for annotation, as GTF" type="data" format="data" optional="true"/>
        <param name="islands" label="islands" help="CpG islands for annotation, as BED" type="data" format="data" optional="true"/>
        <param name="regions" label="regions" help="BED file of regions to test in place of the discovered ones" type="data" format="data" optional="true"/>
        <param name="within" label="within" help="Find regions only inside a BED file&#39;s intervals, or inside islands, shores, promoters or genes" type="select" optional="true">
            <option value="islands">islands</option>
            <option value="shores">shores</option>
            <option value="promoters">promoters</option>
            <option value="genes">genes</option>
        </param>
        <param name="within_file" label="within_file" help="A file of your own, in place of within" type="data" format="data" optional="true"/>
        <param name="sex_chromosomes" label="sex_chromosomes" help="Test regions on X and Y even where the samples may differ in sex" type="boolean" checked="false"/>
        <param name="clip" label="clip" help="How near 0 and 1 a beta may lie when it becomes an M-value" type="float" value="0.01" optional="false"/>
        <param name="fdr" label="fdr" help="False discovery rate at which a region is significant" type="float" value="0.05" optional="false"/>
        <param name="seed" label="seed" help="Seed of every random stream" type="integer" value="1" optional="false"/>
        <param name="export" label="export" help="Cleaned matrices to write into export/: any of beta, m and detection, comma-separated" type="text" value="" optional="true">
            <sanitizer sanitize="false"/>
        </param>
        <param name="blocks" label="blocks" help="Blocks to cut the genome into; by default set by its size" type="integer" value="" optional="true"/>
        <param name="laboratory" label="laboratory" help="The laboratory&#39;s name, for each patient&#39;s page" type="text" value="" optional="true">
            <sanitizer sanitize="false"/>
        </param>
        <param name="laboratory_address" label="laboratory_address" help="The laboratory&#39;s address, for each patient&#39;s page" type="text" value="" optional="true">
            <sanitizer sanitize="false"/>
        </param>
        <param name="engines" label="engines" help="The region tests to follow up" type="select" multiple="true" optional="false">
            <option value="comethdmr" selected="true">comethdmr</option>
            <option value="mmcmcbayes">mmcmcbayes</option>
            <option value="remedy">remedy</option>
            <option value="sites">sites</option>
        </param>
        <param name="files" type="data" format="data" multiple="true" optional="true" label="Per-sample files" help="Named as in the sheet's file column, with _ for any character but letters, digits and . + -"/>
        <param name="idats" type="data_collection" collection_type="list" format="data" optional="true" label="IDAT files" help="A list of both colours of every sample, under the scanner's or GEO's names"/>
        <section name="enrichment" title="Options of enrichment">
            <param name="sets" label="sets" help="Gene sets by symbol: a GMT file, or a table of `set` and `gene`" type="data" format="data" optional="true"/>
            <param name="min_genes" label="min_genes" help="Fewest tested genes of a set" type="integer" value="5" optional="false"/>
            <param name="max_genes" label="max_genes" help="Most tested genes of a set" type="integer" value="2000" optional="false"/>
        </section>
        <section name="comethylation" title="Options of comethylation">
            <param name="gap" label="gap" help="Largest distance between neighbouring CpGs of a cluster, in bases [default: 200]" type="integer" value="" optional="true"/>
            <param name="min_cpgs" label="min_cpgs" help="Fewest CpGs in a cluster and in a region [default: 3]" type="integer" value="" optional="true"/>
            <param name="rdrop" label="rdrop" help="Least correlation of a CpG with the mean of the others [default: 0.4]" type="float" value="" optional="true"/>
            <param name="correlation" label="correlation" help="The kind of correlation [default: pearson]" type="select" optional="true">
                <option value="pearson">pearson</option>
                <option value="spearman">spearman</option>
            </param>
            <param name="residuals" label="residuals" help="Remove the covariates first, as batches always are [default: false]" type="select" optional="true">
                <option value="true">true</option>
                <option value="false">false</option>
            </param>
            <param name="method" label="method" help="`published` drops incomplete samples however few remain, and takes the longest clusters whole [default: calibrated]" type="select" optional="true">
                <option value="calibrated">calibrated</option>
                <option value="published">published</option>
            </param>
        </section>
        <section name="cells" title="Options of cells">
            <param name="panel" label="panel" help="One of blood, blood-450k, blood-epic, cord, saliva, brain, or a table of `probe` and a column of betas for each cell type [default: blood]" type="select" optional="true">
                <option value="blood">blood</option>
                <option value="blood-450k">blood-450k</option>
                <option value="blood-epic">blood-epic</option>
                <option value="cord">cord</option>
                <option value="saliva">saliva</option>
                <option value="brain">brain</option>
            </param>
            <param name="panel_file" label="panel_file" help="A file of your own, in place of panel" type="data" format="data" optional="true"/>
            <param name="method" label="method" help="Robust partial correlation, or least squares with proportions that sum to at most 1 [default: robust]" type="select" optional="true">
                <option value="robust">robust</option>
                <option value="constrained">constrained</option>
            </param>
            <param name="max_error" label="max_error" help="The panel is refused if it misses the typical sample by more than this, in beta [default: 0.15]" type="float" value="" optional="true"/>
        </section>
        <section name="clocks" title="Options of clocks">
            <param name="clocks" label="clocks" help="Any of horvath, hannum, phenoage, skin-blood, comma-separated, or a table of `clock`, `probe` and `weight` [default: horvath,hannum,phenoage]" type="select" multiple="true" optional="true">
                <option value="horvath">horvath</option>
                <option value="hannum">hannum</option>
                <option value="phenoage">phenoage</option>
                <option value="skin-blood">skin-blood</option>
            </param>
            <param name="clocks_file" label="clocks_file" help="A file of your own, in place of clocks" type="data" format="data" optional="true"/>
            <param name="min_present" label="min_present" help="Share of a clock&#39;s probes that a sample needs for an age [default: 0.8]" type="float" value="" optional="true"/>
            <param name="max_gap" label="max_gap" help="Years between the clocks and the sheet&#39;s age beyond which a sample may be a mix-up [default: 15]" type="float" value="" optional="true"/>
        </section>
        <section name="surrogates" title="Options of surrogates">
            <param name="count" label="count" help="How many variables to find; by default chosen from the data" type="integer" value="" optional="true"/>
            <param name="method" label="method" help="`calibrated` allows for unequally noisy and related samples; `published` is sva&#39;s [default: calibrated]" type="select" optional="true">
                <option value="calibrated">calibrated</option>
                <option value="published">published</option>
            </param>
        </section>
        <section name="comethdmr" title="Options of comethdmr">
            <param name="method" label="method" help="`calibrated` holds its error rates on real data; `published` takes p from the normal [default: calibrated]" type="select" optional="true">
                <option value="calibrated">calibrated</option>
                <option value="published">published</option>
            </param>
            <param name="model" label="model" help="Give each CpG its own random intercept and slope, or have only the sample effect [default: randCoef]" type="select" optional="true">
                <option value="randCoef">randCoef</option>
                <option value="simple">simple</option>
            </param>
        </section>
        <section name="mmcmcbayes" title="Options of mmcmcbayes">
            <param name="method" label="method" help="`published` reproduces the R package, which controls no error rate [default: calibrated]" type="select" optional="true">
                <option value="calibrated">calibrated</option>
                <option value="published">published</option>
            </param>
            <param name="gap" label="gap" help="Calibrated: most base pairs between a region&#39;s neighbouring CpGs [default: 1000]" type="integer" value="" optional="true"/>
            <param name="min_cpgs" label="min_cpgs" help="Calibrated: fewest CpGs in a region [default: 3]" type="integer" value="" optional="true"/>
            <param name="top" label="top" help="Best regions whose posteriors are reported [default: 5]" type="integer" value="" optional="true"/>
            <param name="sampler" label="sampler" help="`pymc` also samples those posteriors, with convergence diagnostics [default: grid]" type="select" optional="true">
                <option value="grid">grid</option>
                <option value="pymc">pymc</option>
            </param>
            <param name="stage" label="stage" help="Published: the first stage, at which a chromosome is one segment [default: 1]" type="integer" value="" optional="true"/>
            <param name="max_stages" label="max_stages" help="Published: the last stage, whose passes are reported [default: 3]" type="integer" value="" optional="true"/>
            <param name="num_splits" label="num_splits" help="Published: pieces into which a passing segment is cut [default: 50]" type="integer" value="" optional="true"/>
            <param name="thresholds" label="thresholds" help="Published: the decision value to exceed at each stage, comma-separated [default: 0.5,0.8,1.05]" type="text" value="" optional="true">
                <sanitizer sanitize="false"/>
            </param>
            <param name="priors_case" label="priors_case" help="Published: the cases&#39; first prior, alpha,mu,sigma2 in natural-log M; by default from the data" type="text" value="" optional="true">
                <sanitizer sanitize="false"/>
            </param>
            <param name="priors_baseline" label="priors_baseline" help="Published: the same for the baseline group" type="text" value="" optional="true">
                <sanitizer sanitize="false"/>
            </param>
            <param name="nburn" label="nburn" help="Published: draws discarded from each chain [default: 5000]" type="integer" value="" optional="true"/>
            <param name="niter" label="niter" help="Published: draws that follow them [default: 10000]" type="integer" value="" optional="true"/>
            <param name="thin" label="thin" help="Published: keep one in so many of those draws [default: 1]" type="integer" value="" optional="true"/>
        </section>
        <section name="remedy" title="Options of remedy">
            <param name="method" label="method" help="`calibrated` holds its error rates on real data; `published` is the paper&#39;s model [default: calibrated]" type="select" optional="true">
                <option value="calibrated">calibrated</option>
                <option value="published">published</option>
            </param>
            <param name="variance_covariates" label="variance_covariates" help="With `published`, put the covariates in the variance model too; `calibrated` always does [default: false]" type="select" optional="true">
                <option value="true">true</option>
                <option value="false">false</option>
            </param>
        </section>
        <section name="sites" title="Options of sites">
            <param name="method" label="method" help="The test of each CpG: `calibrated` allows for unequal variances, outliers and depth; `published` is limma&#39;s moderated t [default: calibrated]" type="select" optional="true">
                <option value="calibrated">calibrated</option>
                <option value="published">published</option>
            </param>
            <param name="gap" label="gap" help="Neighbouring CpGs of a region lie at most this far apart (bp) [default: 1000]" type="integer" value="" optional="true"/>
            <param name="min_cpgs" label="min_cpgs" help="The fewest CpGs in a region [default: 2]" type="integer" value="" optional="true"/>
        </section>
    </inputs>
    <outputs>
        <data name="report" format="html" from_work_dir="results/report.html" label="${tool.name}: report"/>
        <collection name="tables" type="list" label="${tool.name}: tables">
            <discover_datasets pattern="(?P&lt;designation&gt;.+)\.tsv$" directory="results/enrichment" format="tabular"/>
        </collection>
        <data name="everything" format="zip" from_work_dir="results.zip" label="${tool.name}: all results"/>
    </outputs>
    <tests>
        <test expect_num_outputs="3">
            <param name="input" value="samples.csv"/>
            <param name="matrix" value="betas.csv.gz"/>
            <param name="manifest" value="manifest.csv"/>
            <param name="genome" value="hg19"/>
            <param name="phenotype" value="group"/>
            <param name="baseline" value="control"/>
            <output name="report">
                <assert_contents>
                    <has_n_lines min="10"/>
                </assert_contents>
            </output>
        </test>
    </tests>
    <help><![CDATA[
Gene sets that are rich in each engine's hits, allowing for the genes' numbers of probes

Give a sample sheet, and a matrix, a file for each sample or a collection of IDAT files. The report opens offline once
downloaded.
    ]]></help>
    <citations>
        <citation type="bibtex">@misc{enrichment, title = {Maksimovic J et al. (2021) Gene set enrichment analysis for genome-wide DNA methylation data. Genome Biology 22:173}}</citation>
    </citations>
</tool>
