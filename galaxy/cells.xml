<tool id="epiloom_cells" name="Epiloom cells" version="0.3.1+galaxy0" profile="24.0">
    <description>covariate for DNA methylation</description>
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
#if $cells.panel_file
ln -s '$cells.panel_file' inputs/.options/cells.panel &&
#end if
EPILOOM_CONFINE=inputs epiloom run --params-file '$options' --input inputs/.sheet
--engines cells --outdir results --threads "\${GALAXY_SLOTS:-1}"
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
#if $cells.panel
--cells.panel '$cells.panel'
#end if
#if $cells.panel_file
--cells.panel inputs/.options/cells.panel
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
        <param name="files" type="data" format="data" multiple="true" optional="true" label="Per-sample files" help="Named as in the sheet's file column, with _ for any character but letters, digits and . + -"/>
        <param name="idats" type="data_collection" collection_type="list" format="data" optional="true" label="IDAT files" help="A list of both colours of every sample, under the scanner's or GEO's names"/>
        <section name="cells" title="Options of cells">
            <param name="panel" label="panel" help="One of blood, blood-450k, blood-epic, cord, saliva, brain, or a table of `probe` and a column of betas for each cell type" type="select" optional="false">
                <option value="blood" selected="true">blood</option>
                <option value="blood-450k">blood-450k</option>
                <option value="blood-epic">blood-epic</option>
                <option value="cord">cord</option>
                <option value="saliva">saliva</option>
                <option value="brain">brain</option>
            </param>
            <param name="panel_file" label="panel_file" help="A file of your own, in place of panel" type="data" format="data" optional="true"/>
            <param name="method" label="method" help="Robust partial correlation, or least squares with proportions that sum to at most 1" type="select" optional="false">
                <option value="robust" selected="true">robust</option>
                <option value="constrained">constrained</option>
            </param>
            <param name="max_error" label="max_error" help="The panel is refused if it misses the typical sample by more than this, in beta" type="float" value="0.15" optional="false"/>
        </section>
    </inputs>
    <outputs>
        <data name="report" format="html" from_work_dir="results/report.html" label="${tool.name}: report"/>
        <data name="table" format="tabular" from_work_dir="results/cells/samples.tsv" label="${tool.name}: samples.tsv"/>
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
            <output name="table">
                <assert_contents>
                    <has_n_lines min="10"/>
                </assert_contents>
            </output>
        </test>
    </tests>
    <help><![CDATA[
Cell-type proportions of blood, cord blood, saliva or brain, or from your own panel

Give a sample sheet, and a matrix, a file for each sample or a collection of IDAT files. The report opens offline once
downloaded.
    ]]></help>
    <citations>
        <citation type="bibtex">@misc{cells, title = {Teschendorff AE et al. (2017) A comparison of reference-based algorithms for correcting cell-type heterogeneity in Epigenome-Wide Association Studies. BMC Bioinformatics 18:105}}</citation>
    </citations>
</tool>
