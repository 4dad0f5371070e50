"""`python -m mmgr_app`, the form that `accelerate launch -m` needs."""

from mmgr_app.cli import main

if __name__ == "__main__":
    main()
