from priorscope.cli import console

console()
