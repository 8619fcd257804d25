web: shunter web
worker: shunter worker
scheduler: shunter scheduler
