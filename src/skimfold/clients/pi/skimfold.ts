const PROGRAM = ["skimfold"];

export default function () {}
