// Plain words for the names that the library and the command line use.

const PLAIN = {
  method: { default: "Recommended", classic: "As first published" },
  ranker: {
    fused: "Recommended: the whole picture and its regions",
    vector: "The whole picture only",
    emd: "Regions only, by earth mover's distance",
    citation: "Regions only, by mutual neighbours",
    parts: "The example as a part of a scene",
  },
  learner: {
    lssvm: "Recommended: a least-squares SVM",
    csvm: "A standard SVM",
    rocchio: "The mean of the marks",
    none: "Learn nothing from marks",
  },
  selector: {
    variance: "Recommended: those that teach most",
    boundary: "The least certain",
    top: "The best results",
    random: "Any, at random",
    committee: "Those that learners disagree on",
  },
  features: {
    color: "Colour",
    texture: "Texture",
    dinov2: "Subject",
    siglip2: "Subject and words",
    classic: "The published colour and texture",
    subimages: "The same, on parts of the picture",
  },
  classifier: {
    lssvm: "A least-squares SVM",
    csvm: "A standard SVM",
    bayesian: "Tunes itself",
    robust: "Forgives wrong examples",
    sparse: "Keeps few examples",
    cg: "For many examples, exact",
    nystrom: "For many examples, quick",
    committee: "A vote of several",
    smooth: "A smooth SVM",
    active: "Trains on the hard examples",
    reduced: "Trains on a reduced set",
  },
};

/** The name follows, since the docs and the command line use it. */
export const plainName = (kind, name) => (PLAIN[kind][name] ? `${PLAIN[kind][name]} (${name})` : name);

export const plainChoices = (kind, names) => names.map((name) => [name, plainName(kind, name)]);
