const metres = (fathoms) => Math.round(fathoms * 1.8288);
